"""All the English and the markup that the extractor knows.

Every repetition is bounded, or possessive and tried from one place, so that reading stays linear.
"""

import re


def _any_case(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


CONTEXT = 80
"""How many characters before an answer are searched for words that change its meaning."""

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

# Any Markdown, LaTeX, quotes and brackets between two words.
_MARKUP = r"(?:\\text\w{0,3}|[ \t\r*_`\"'\u2018\u2019\u201c\u201d{}()\[\]$\\]){0,40}+"


# Blocks of reasoning.

REASONING_MARK = re.compile(
    r"[<\[\u25c1][\w:|/]{0,16}?(?i:think|thought|reasoning)\w{0,12}\|?[>\]\u25b7]"
    r"|<\|channel\|>(?:analysis|final(?:<\|message\|>)?)|assistantfinal|\Aanalysis(?=\S)"
)
"""The start or the end of a block, such as `<think>`, `[/THINK]` or a channel of gpt-oss."""
CLOSES_REASONING = _any_case(r"/|end|final")
"""Found in a mark that ends a block."""
SEPARATES_STEPS = re.compile(r"(?<=\S )<think>(?!\S)")
"""The published format has `<think>` between its steps, where it opens no block."""


# Tags and boxes.

TAG = _any_case(r"<(?:final_)?answer>|\\(?:boxed|fbox) ?\{")
CLOSING_TAG = _any_case(r"</(?:final_)?answer>")
BRACE = re.compile(r"[{}]")
PLACEHOLDER = _any_case(
    r"[\s`]*+(?:\.\.\.|\u2026|\(?(?:your |the )?(?:final )?(?:answer|element)(?: here)?\)?|and)?[\s`]*+"
)
"""What the tags hold where a reply repeats its instructions: "your answer here"."""
LEAD_IN = re.compile(r"\s*+(?:[A-Za-z]{1,20} ){1,6}(?:is|becomes):? ")
"""Words before the answer, inside its tags: "The element becomes"."""
HASHES = re.compile(r"#### ([^#\n]++)\Z")
"""A last line such as `#### 18`."""
TALK_OF_TAGS = _any_case(r"[`\"' ]{1,3}(?:tags?|markers?)\b")
"""Follows a tag that is only spoken of: "in <answer> tags"."""


# Phrases that declare an answer.

_THING = r"result|element|output|sequence|string|state"
_IS = (
    r"(?:is|becomes|(?:would|should|will|must) be)\b(?:,? (?:therefore|thus|then|simply|just|actually|as follows)\b,?)?"
)
PHRASE = _any_case(
    rf"(?=[afros])(?<![^\W_])(?:(?P<firm>(?:final[ _])?answer|final[ _](?:{_THING}))"
    r"(?: (?:to|for|of|after) [^\n.,:=]{1,50}?| \([\w ]{1,30}\))??|result|output|solution)"
    rf"{_MARKUP}(?:{_IS}(?:{_MARKUP}:)?|(?P<heading>[:=\uff1a\n]|->|\u2192|[-\u2013\u2014] ))[*_]*+(?=\s)?"
)
"""As in "the answer is" or "Result:". It is `firm` with "answer" or "final", and a `heading` without a verb."""
ABOUT_A_STEP = _any_case(r"\b(?:step|so far|intermediate|partial|first|initial)\b[^.\n]*+\Z")
"""Before a phrase: "after step 1, the answer is"."""
POINTS_BACK = _any_case(r"\b(?:this|that) \Z")
"""Before a phrase: "this answer is"."""
DENIES = _any_case(r"(?:\bnot|n['\u2019]t) (?:think|believe|mean|say)(?: that)? the (?:correct |right )?\Z")
"""Before a phrase: "I don't think the answer is"."""
LINE_START = _any_case(r"(?:\A|\n|[.!] )\W*+\Z")
"""Before a phrase that begins a line or a sentence."""
ORDINARY_WORDS = re.compile(r"[\s*_]*+(?!(?:not|unknown|unclear|impossible|undefined|either|one of)\b)[a-z]{2}")
"""After a phrase that only talks about the answer: "the answer is based on"."""


# Where an answer begins and ends.

OPENING = re.compile(r"(?:\s|```[a-z]*\n|\\\[|\$\$)*+")
"""White space and fences before an answer."""
BLOCK_END = re.compile(r"\n[ \t\r]*+\n|\n[ \t]*+```|\\\]|\$\$|\Z")
"""The end of an answer of several lines."""
SENTENCE_END = re.compile(
    r"\n|[.!](?=[*_`\"')\]$]{0,8}+(?:\s|\Z))|<[/|]|(?<=\"),(?=\s{0,40}\"\w+\":)"
    r"|(?P<connective>,? I (?:think|believe|hope|guess)\b|,? (?:because|since) (?=[^,])"
    r"|, (?:as|but|not|so|which) (?=[^,]))|\Z"
)
"""The end of an answer of one line: that of its sentence, or a `connective` that begins a comment on it."""
CONNECTIVES = frozenset(
    (",", "i", "think", "believe", "hope", "guess", "because", "since", "as", "but", "not", "so", "which")
)
"""All that such a connective is made of."""
CLAUSE_END = re.compile(
    r"[,;]? (?:after|and|as|but|for|if|in|not|or|so|when|where|which|with|without)\b(?=.)|(?<=\S) (?=\([^()\n]{0,80}\w)"
    r"| [-\u2013\u2014]{1,3} (?=[a-z]{2,} [a-z]{2})|[,;](?= [A-Za-z][a-z]+ [a-z]{2})"
)
"""An answer ends here if it cannot be read up to the end of its sentence."""
ASIDE = re.compile(r"(?<=\S) \((?!or\b|maybe|perhaps|possibly)[A-Za-z]{3}[A-Za-z ,'-]{0,80}\)[.!]?\s*+\Z")
"""Words in brackets after an answer: "(sorted alphabetically)"."""
LAST_AND = re.compile(r",? and (?=[^\s,]++\Z)")
"""The "and" before the last item of a list."""
REFUSAL = _any_case(
    r"\W{0,8}(?:(?:sorry|I'm sorry|unfortunately)\W{1,3}(?:but )?)?"
    r"(?:I (?:do not|don't|cannot|can't|can not|give up|have no|am not sure|am unable)"
    r"|I'm (?:not sure|unable)|no idea)\b"
)


# What follows an answer.

CORRECTION = _any_case(r"\b(?:actually|wait|correction|corrected|mistake|oops|sorry|no,)")
ONLY_CHECKS = _any_case(
    r"\W{0,4}(?:let me|let's|I should|I will|I'll) (?:just )?(?:double.|re-?)?(?:check|verify|confirm)"
)
"""After a "wait" that corrects nothing: "let me double-check"."""
WITHDRAWN = _any_case(
    r"(?:\W|\b(?:hmm+|wait|no|but|oh|actually)\b){1,30}+(?:that|this)(?: is| was|'s) "
    r"(?:wrong|incorrect|not (?:right|correct))\b"
)
"""Takes an answer back: "Hmm, that is wrong"."""
_MAYBE = r"(?:,? ?(?:maybe|perhaps|possibly|else|alternatively|it is|it's|it (?:could|might)(?: also)? be|the)\b,?)"
OR = _any_case(
    rf"{_MARKUP}[,;.\n]?{_MARKUP}(?:(?:or\b|and\b|/){_MAYBE}{{0,3}}|{_MAYBE}{{1,3}}(?<!the)(?<!it is)(?<!it's))"
)
"""Leads to an alternative: "or maybe"."""
NOTHING_BETWEEN = _any_case(rf"(?:</\w+>|\W|\b(?:or|and|answer|[a-z](?= ?=))\b|{_MAYBE}){{0,40}}+")
"""All that parts two declared answers which stand side by side."""


# The closing sentences, in which an answer is guessed.

SENTENCE_BREAK = re.compile(r"\n|(?<=[^\d\s][.!?])[ \t]+|(?<=\d[.!?])[ \t]+(?=[A-Z][a-z])")
BULLET = re.compile(r"[ \t]*+(?:#++ |(?P<number>\d{1,3}[.)] )|(?P<item>[-+*\u2022] |\(?[A-Za-z]\) ))?")
"""The start of a heading, or of an item in a list. It may be empty."""
OPENING_FENCE = re.compile(r"\A[ \t]*+```[a-z]*+\Z")
QUESTION = _any_case(rf"\?{_MARKUP}\Z")
LINK = _any_case(
    r"(?:\b(?:is|it's|be|have|gives?|giving|gets?|got|yields?|produces?|obtain|becomes?|leaves|into"
    r"|results? in|up with)\b(?: us\b)?:?|:|=>?)[*_]*+(?=\s)"
)
"""A word or a sign that leads to a result: "gives", ":" or "="."""
ARROW = re.compile(r"->|\u2192")
EMPHASIS = re.compile(r"\*\*[^*\n]++\*\*|__[^_\n]++__|`[^`\n]++`|<(b|strong|code)>[^<\n]++</\1>")
IS_THE_ANSWER = _any_case(r" is (?:the|my|our) (?:final |correct )?(?:answer|result)\b.*")
NO_RESULT = _any_case(
    r"(?:\b(?:not|isn't|(?:not|cannot|can't) be|than|of|from|on|(?:started|starting|began) with"
    rf"|(?:applying|applied) \S{{1,20}} to|(?:input|given)(?: \w{{1,10}})?(?: is| was|:)?)|<think>|\w\]){_MARKUP}\Z"
)
"""Before something that is no result: "starting with", "it cannot be"."""
HEDGE = _any_case(
    r"\b(?:possib|candidate|option|one of|either|(?:could|might)(?: also)? be|answers|or(?: maybe)?\W*\Z)"
)
"""Before one of several candidates: "it could be"."""


def words_and_commas(text: str) -> list[str]:
    """The words of a text in lower case, with each comma as a word."""
    return text.casefold().replace(",", " , ").split()
