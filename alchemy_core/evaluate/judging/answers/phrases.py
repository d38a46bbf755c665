"""All the English and the markup that the extractor knows.

Every repetition is bounded, or possessive and tried from one place, so that reading stays linear.
"""

import re


def _phrase(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_REMARKS = """
check cheers clear complete conclusion correct done easy end explanation final finally fine good great helpful here
however note obvious ok okay qed reasonable reasoning right same solution sorry step steps summary sure thanks unchanged
unique useful valid verified wait wrong
"""
_OTHER_WORDS = """
above after again and answer as because below by either false following follows for from given if impossible in
incorrect input invalid is maybe no none not or output result rot shown since so the therefore thus true unclear
undefined unknown when which with yes
"""
REMARKS = frozenset(_REMARKS.split())
"""Words that a reply says about its answer, or after it."""
COMMON_WORDS = REMARKS.union(_OTHER_WORDS.split())
"""Words that stand where an answer might, and that an alphabet of letters would spell."""

_DRESS = r"(?:\\text\w{0,3}|[ \t\r*_`\"'\u2018\u2019\u201c\u201d{}()\[\]$\\]){0,40}+"

# Reasoning. The published format has `<think>` between its steps, where it opens no block.
REASONING_MARK = re.compile(
    r"[<\[\u25c1][\w:|/]{0,16}?(?i:think|thought|reasoning)\w{0,12}\|?[>\]\u25b7]"
    r"|<\|channel\|>(?:analysis|final(?:<\|message\|>)?)|assistantfinal|\Aanalysis(?=\S)"
)
CLOSES_REASONING = _phrase(r"/|end|final")
SEPARATES_STEPS = re.compile(r"(?<=\S )<think>(?!\S)")

# Tags and boxes.
TAG = _phrase(r"<(?:final_)?answer>|\\(?:boxed|fbox) ?\{")
CLOSING_TAG = _phrase(r"</(?:final_)?answer>")
BRACE = re.compile(r"[{}]")
PLACEHOLDER = _phrase(
    r"[\s`]*+(?:\.\.\.|\u2026|\(?(?:your |the )?(?:final )?(?:answer|element)(?: here)?\)?|and)?[\s`]*+"
)
LEAD_IN = re.compile(r"\s*+(?:[A-Za-z]{1,20} ){1,6}(?:is|becomes):? ")
HASHES = re.compile(r"#### ([^#\n]++)\Z")
TALK_OF_TAGS = _phrase(r"[`\"' ]{1,3}(?:tags?|markers?)\b")

# Phrases.
_THING = r"result|element|output|sequence|string|state"
_IS = (
    r"(?:is|becomes|(?:would|should|will|must) be)\b(?:,? (?:therefore|thus|then|simply|just|actually|as follows)\b,?)?"
)
PHRASE = _phrase(
    rf"(?=[afros])(?<![^\W_])(?:(?P<firm>(?:final[ _])?answer|final[ _](?:{_THING}))"
    r"(?: (?:to|for|of|after) [^\n.,:=]{1,50}?| \([\w ]{1,30}\))??|result|output|solution)"
    rf"{_DRESS}(?:{_IS}(?:{_DRESS}:)?|(?P<heading>[:=\uff1a\n]|->|\u2192|[-\u2013\u2014] ))[*_]*+(?=\s)?"
)
ABOUT_A_STEP = _phrase(r"\b(?:step|so far|intermediate|partial|first|initial)\b[^.\n]*+\Z")
POINTS_BACK = _phrase(r"\b(?:this|that) \Z")
DENIES = _phrase(r"(?:\bnot|n['\u2019]t) (?:think|believe|mean|say)(?: that)? the (?:correct |right )?\Z")
LINE_START = _phrase(r"(?:\A|\n|[.!] )\W*+\Z")
ORDINARY_WORDS = re.compile(r"[\s*_]*+(?!(?:not|unknown|unclear|impossible|undefined|either|one of)\b)[a-z]{2}")
OPENING = re.compile(r"(?:\s|```[a-z]*\n|\\\[|\$\$)*+")
BLOCK_END = re.compile(r"\n[ \t\r]*+\n|\n[ \t]*+```|\\\]|\$\$|\Z")
SENTENCE_END = re.compile(
    r"\n|[.!](?=[*_`\"')\]$]{0,8}+(?:\s|\Z))|<[/|]|(?<=\"),(?=\s{0,40}\"\w+\":)|,? I (?:think|believe|hope|guess)\b"
    r"|,? (?:because|since) (?=[^,])|, (?:as|but|not|so|which) (?=[^,])|\Z"
)
CLAUSE_END = re.compile(
    r"[,;]? (?:after|and|as|but|for|if|in|not|or|so|when|where|which|with|without)\b(?=.)|(?<=\S) (?=\([^()\n]{0,80}\w)"
    r"| [-\u2013\u2014]{1,3} (?=[a-z]{2,} [a-z]{2})|[,;](?= [A-Za-z][a-z]+ [a-z]{2})"
)
"""An answer ends here if it cannot be read up to the end of its sentence."""
ASIDE = re.compile(r"(?<=\S) \((?!or\b|maybe|perhaps|possibly)[A-Za-z]{3}[A-Za-z ,'-]{0,80}\)[.!]?\s*+\Z")
LAST_AND = re.compile(r",? and (?=[^\s,]++\Z)")
REFUSAL = _phrase(
    r"\W{0,8}(?:(?:sorry|I'm sorry|unfortunately)\W{1,3}(?:but )?)?"
    r"(?:I (?:do not|don't|cannot|can't|can not|give up|have no|am not sure|am unable)"
    r"|I'm (?:not sure|unable)|no idea)\b"
)

# What follows an answer.
CORRECTION = _phrase(r"\b(?:actually|wait|correction|corrected|mistake|oops|sorry|no,)")
ONLY_CHECKS = _phrase(
    r"\W{0,4}(?:let me|let's|I should|I will|I'll) (?:just )?(?:double.|re-?)?(?:check|verify|confirm)"
)
WITHDRAWN = _phrase(
    r"(?:\W|\b(?:hmm+|wait|no|but|oh|actually)\b){1,30}+(?:that|this)(?: is| was|'s) "
    r"(?:wrong|incorrect|not (?:right|correct))\b"
)
_MAYBE = r"(?:,? ?(?:maybe|perhaps|possibly|else|alternatively|it is|it's|it (?:could|might)(?: also)? be|the)\b,?)"
OR = _phrase(rf"{_DRESS}[,;.\n]?{_DRESS}(?:(?:or\b|and\b|/){_MAYBE}{{0,3}}|{_MAYBE}{{1,3}}(?<!the)(?<!it is)(?<!it's))")
NOTHING_BETWEEN = _phrase(rf"(?:</\w+>|\W|\b(?:or|and|answer|[a-z](?= ?=))\b|{_MAYBE}){{0,40}}+")

# The closing sentences.
SENTENCE_BREAK = re.compile(r"\n|(?<=[^\d\s][.!?])[ \t]+|(?<=\d[.!?])[ \t]+(?=[A-Z][a-z])")
BULLET = re.compile(r"[ \t]*+(?:#++ |(?P<number>\d{1,3}[.)] )|(?P<item>[-+*\u2022] |\(?[A-Za-z]\) ))?")
QUESTION = _phrase(rf"\?{_DRESS}\Z")
LINK = _phrase(
    r"(?:\b(?:is|it's|be|have|gives?|giving|gets?|got|yields?|produces?|obtain|becomes?|leaves|into"
    r"|results? in|up with)\b(?: us\b)?:?|:|=>?)[*_]*+(?=\s)"
)
ARROW = re.compile(r"->|\u2192")
EMPHASIS = re.compile(r"\*\*[^*\n]++\*\*|__[^_\n]++__|`[^`\n]++`|<(b|strong|code)>[^<\n]++</\1>")
IS_THE_ANSWER = _phrase(r" is (?:the|my|our) (?:final |correct )?(?:answer|result)\b.*")
NO_RESULT = _phrase(
    r"(?:\b(?:not|isn't|(?:not|cannot|can't) be|than|of|from|on|(?:started|starting|began) with"
    rf"|(?:applying|applied) \S{{1,20}} to|(?:input|given)(?: \w{{1,10}})?(?: is| was|:)?)|<think>|\w\]){_DRESS}\Z"
)
HEDGE = _phrase(r"\b(?:possib|candidate|option|one of|either|(?:could|might)(?: also)? be|answers|or(?: maybe)?\W*\Z)")
