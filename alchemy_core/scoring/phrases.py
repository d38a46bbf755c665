"""The words and marks by which outputs announce, qualify and withdraw answers.

Every repetition is bounded, or possessive and tried from one place, so that reading stays linear.
"""

import re
import string

from alchemy_core.scoring.mentions import MARKUP


def _phrase(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


# Marks that dress an element without saying anything, on one line.
_DRESS = rf"(?:{MARKUP}|[ \t\r*_`\"'\u2018\u2019\u201c\u201d{{}}()\[\]$\\]){{0,40}}+"
_BULLET = r"(?:[-+\u2022]|\*(?= ))"
_NUMBER = r"\d{1,3}[.)] "
_LETTER = r"[A-Za-z]\) "
_MAYBE = r"(?:,? (?:maybe|perhaps|possibly|else|it is|it's|it could be|the)\b,?){0,3}"

CHARACTER_KINDS = (string.ascii_uppercase, string.ascii_lowercase, string.digits)

REASONING_START = _phrase(r"\s*+(?:<(?:think|thinking|thought|reasoning)>|\[THINK\])")
REASONING_END = re.compile(r"</(?:think|thinking|thought|reasoning)>|\[/THINK\]|<\|channel\|>final<\|message\|>")


def cues(opening: str) -> re.Pattern[str]:
    """Finds what may announce an answer, as the groups `tag`, `box`, `final` and `passing`."""
    notation = f"{re.escape(opening)}|" if opening else ""
    first_characters = re.escape(opening[:1]) + r"<\\afrostn"  # looking at one character first is much faster
    return _phrase(
        rf"(?=[{first_characters}])(?:(?P<tag>{notation}<(?:final_)?answer>)"
        r"|(?P<box>\\(?:boxed|fbox) ?\{)"
        r"|(?<![^\W_]|/)(?:(?P<final>(?:final[ _])?answer|final[ _](?:result|element|output|sequence|string|state))"
        r"|(?P<passing>result|output|solution|(?:resulting|transformed|new) (?:element|sequence|string)))(?![^\W_]|>))"
    )


# After a cue.
CLOSING_TAG = _phrase(r"</(?:final_)?answer>")
BRACE = re.compile(r"[{}]")
PLACEHOLDER = _phrase(r"\s*+(?:\.\.\.|\u2026|\(?(?:your |the )?(?:final )?(?:answer|element)(?: here)?\)?|and)?\s*+")
TALK_OF_TAGS = _phrase(r"[`\"' ]{1,3}(?:tags?|markers?)\b")
MORE_TRACE = re.compile(r" *+(?:\[[^\s\]]{1,100}\]|<(?:think|unk|filler|back)>)")
GARBLED = re.compile(r"[^\w\s<\\]{1,3}[^\W_]")
"""The word goes on past a stray symbol, as in `EA#F`."""
_FILLER = r"therefore|thus|then|now|simply|just|actually|indeed|as follows|the (?:element|sequence|string)"
LINK = _phrase(
    rf"(?:{_DRESS}(?:[:=\uff1a\n]|->|\u2192|[-\u2013\u2014] )"
    rf"|[^\n.:=]{{0,60}}?(?:[:=]|\b(?:is|becomes|(?:would|should|will|must) be)\b"
    rf"(?:[ ,]{{1,2}}(?:{_FILLER})\b){{0,3}}))"
)
NO_LINK = _phrase(r"(?=[ \t*_`]{1,6}[^\s.,;!?*_`])")
REFUSAL = _phrase(r"[ *_]{0,6}(?:not|unknown|unclear|impossible|undefined|either|one of)\b")

# Around an element.
LINE_START = _phrase(rf"[ \t#>]*+(?:{_BULLET}|{_NUMBER})?{_DRESS}")
LINE_END = _phrase(rf"{_DRESS}[.!]?{_DRESS}(?:\n|\Z)")
LIST_NUMBER = re.compile(rf"{_NUMBER}|{_LETTER}")
SENTENCE_END = _phrase(rf"{_DRESS}(?:[.!](?!\w)|\n|\Z)")
SET_APART = _phrase(r"[*_`\"'\u2019\u201d})\]$<]|[ \t\r]*+(?:[.!,;(<\n]|\Z|(?:or|because|since)\b)")
EMPHASIS_BEFORE = _phrase(r"(?:\*\*|__|`|<(?:b|strong|code)>)[ \"'(\[]{0,3}$")
EMPHASIS_AFTER = _phrase(r"[ \"')\].]{0,3}(?:\*\*|__|`|</(?:b|strong|code)>)")
GIVES = _phrase(
    rf"(?:\b(?:gives?|giving|gets?|got|yields?|produces?|obtain|becomes?|leaves|into|results? in|up with"
    rf"|we have)(?: us)?:?|->|=>|\u2192|=){_DRESS}$"
)
IS = _phrase(rf"(?:\b(?:is|it's|be|have|so)|:){_DRESS}$")
IS_THE_ANSWER = _phrase(rf"{_DRESS}is (?:the|my|our) (?:final |correct )?(?:answer|result)\b")
NOT_A_RESULT = _phrase(
    r"(?:\b(?:not|isn't|(?:not|cannot|can't) be|than|of|from|on|(?:started|starting|began) with"
    r"|(?:applying|applied) \S{1,20} to"
    rf"|(?:input|original|initial|given)(?: \w{{1,10}})?(?: is| was|:)?)|<think>|\w\]){_DRESS}$"
)
REJECTED = _phrase(rf"{_DRESS}(?:\?|(?:is|was|would be) (?:wrong|incorrect|not|the (?:input|original))\b)")
QUESTIONED = _phrase(rf"{_DRESS}\?")
WITHDRAWN = _phrase(
    r"(?:\W|\b(?:hmm+|wait|no|but|oh|actually)\b){1,30}+(?:that|this)(?: is| was|'s) "
    r"(?:wrong|incorrect|not (?:right|correct))\b"
)
MIDWAY = _phrase(r"\b(?:step|so far|intermediate|partial|first|initial)\b")
CORRECTION = _phrase(r"\b(?:actually|wait|correction|corrected|instead|mistake|oops|sorry|rather|should be|no,)")

# Between two elements.
_OR_ELSE = r"or|alternatively|maybe|perhaps|possibly|it (?:could|might)(?: also)? be"
OR = _phrase(rf"{_DRESS}[,;.\n]?{_DRESS}(?:(?:{_OR_ELSE})\b,?{_MAYBE}|and\b|/|,(?! ?not\b)){_DRESS}")
OR_BEFORE = _phrase(rf"(?:\bor\b{_MAYBE}|(?<=[}}>$]) ?(?:[,/]|and\b))[\s$*(\\]{{0,6}}$")
MAY_BE_A_GUESS = r"(?i)(?:\b(?:or|and|maybe|perhaps|possibly|else|is|s|be|the)|[,/])[\s,$*(\\]{0,7}$|answer>"
"""Matches wherever `OR_BEFORE` does, and after an earlier tag. It is plain enough for Arrow."""
NOTHING_SAID = _phrase(rf"(?:{MARKUP}|[^\w]){{0,40}}+")
SIDE_BY_SIDE = re.compile(r"[ \t*`]*+[;|]?[ \t*`]*+")
NEXT_BULLET = _phrase(rf"{_DRESS}[,;]?\n[ \t]*(?:{_BULLET}|\(?{_LETTER}){_DRESS}")
NEXT_LINE = _phrase(rf"{_DRESS}[,;]?\n\s*(?:{_NUMBER})?{_DRESS}")
LINE_BREAK = _phrase(rf"{_DRESS}[,;]?\n\s*+{_DRESS}")
HEDGE = _phrase(r"\b(?:possib|candidate|option|guess|one of|either|could be|might be|answers)")
_BLANK = _phrase(rf"{_DRESS}[,;.\n]?{_DRESS}")


def is_blank(text: str) -> bool:
    """Whether there is only dress and punctuation."""
    return bool(_BLANK.fullmatch(text))


_COMMON_WORDS = """
above again answer below check conclusion correct done easy end explanation final finally following follows given here
however impossible incorrect input invalid maybe no none not note ok okay output qed reasoning result right rot same
shown so solution sorry step steps summary sure thanks the therefore thus unchanged unclear undefined unknown valid
verified wait wrong yes
"""
COMMON_WORDS = frozenset(_COMMON_WORDS.split())
"""Words that stand where an answer might, and that an alphabet of letters would spell."""
