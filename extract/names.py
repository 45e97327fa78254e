"""People's names out of a byline: "By Ada Lovelace, Staff Writer | 3 May" gives "Ada Lovelace"."""

import re

from extract.text import clean, letters

_BY = (
    r"by|von|par|por|di|door|av|af|przez|от|author\(s\)|authors?|autor(?:in|en|a|es|e)?|auteure?s?"
    r"|автор|tekst|texte?|texto|teksti|words|verfasser(?:in)?|yazar|szerző|redakteur(?:in)?"
)
_VERB = (
    r"(?:written|posted|published|reported|reporting|submitted|story|article|words|text|created"
    r"|geschrieben|verfasst|veröffentlicht|erstellt|gepostet|eingestellt|(?:ein )?(?:gast)?beitrag"
    r"|(?:ein )?(?:artikel|kommentar|interview|bericht)|écrit|publié|posté|rédigé|propos recueillis"
    r"|escrito|publicado|postado|scritto|pubblicato|geschreven|skrevet|skrivet|napisan[ey])"
)
CUE = rf"(?:{_VERB} )?(?:{_BY})(?: ?[:：] ?| )|(?:作者|记者|記者|撰文|著者|文)[ ]?[:：/／] ?"
_LEADING_CUE = re.compile(rf"[-–—|·•(\s]*(?:{CUE})+", re.IGNORECASE)
_END = re.compile(
    r" [-–—/] |[|·•(\[<«»]|(?<!\S)[@\d]|\s(?:on|in|at|for|from|am|um|vom|für|le|el|em|il|op|posted"
    r"|published|updated|follow|last|aktualisiert|veröffentlicht|publié|publicado)\b(?!-)"
    r"|\s(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? \d",
    re.IGNORECASE,
)
_BETWEEN = re.compile(r" ?[,;、] ?(?:and )?| (?:and|und|et|&|och|og|и) ", re.IGNORECASE)
_ROLE = re.compile(
    r"\b(?:editors?|writers?|reporters?|correspondent|contributor|columnist|journalist|staff|senior"
    r"|chief|director|manager|president|ceo|cto|founder|professor|analyst|engineer|ph\.?d|m\.?d"
    r"|\w*redakt(?:ion|eur\w*)|rédaction|redacci[oó]n|redação|redazione|redakcja|\w*korrespondent\w*"
    r"|team|gmbh|inc|ltd|llc|e\.v)\b",
    re.IGNORECASE,
)
_NOBODY = re.compile(
    r"admin(?:istra(?:tor|teur|dor))?|web(?:master|admin)|super ?user|user|guest|gast|anonym\w*"
    rf"|unknown|none|n/a|name|profile?|about(?: .*)?|über .*|(?:view|all|alle|more|mehr|see) .*|{_BY}"
    r"|home|contact|kontakt|share|follow|e-?mail|twitter|facebook|wordpress|posted|published",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"://|^www\.|^/|\S@\S|\.(?:com|org|net|de)\b|[{}=?!:]")
_PARTICLES = frozenset(
    "van von der den de del della di da do dos du la le bin al el ter zu y e".split()
)
_LONGEST = 60


def people(byline: str) -> list[str]:
    text = clean(byline, 400)
    if cue := _LEADING_CUE.match(text):
        text = text[cue.end() :]
    parts = [part.strip(" ,:-–") for part in _BETWEEN.split(_END.split(text, maxsplit=1)[0])]
    if len(parts) == 2 and "," in text and " " not in parts[0] and _is_given_name(parts[1]):
        parts = [f"{parts[1]} {parts[0]}"]
    names = []
    for part in parts:
        # After a name, a role or a lone word starts to describe the person.
        if not _is_name(part) or (names and not is_full_name(part)):
            break
        names.append(part)
    return names


def is_full_name(text: str) -> bool:
    """Whether text that nothing marks as a name looks like one: a few capitalised words."""
    words = text.split()
    if len(words) == 1:
        return 2 <= len(text) <= 5 and text.isalpha() and text.lower() == text.upper()
    capitalised = all(not word[0].islower() or word in _PARTICLES for word in words)
    return 2 <= len(words) <= 5 and capitalised and words[-1][0].isalpha()


def _is_given_name(text: str) -> bool:
    """The second half of "Gomez, Aidan N."."""
    words = text.split()
    initials = all(len(word.rstrip(".")) == 1 for word in words[1:])
    return bool(words) and initials and text[0].isupper() and _is_name(text)


def _is_name(text: str) -> bool:
    if not 2 <= len(text) <= _LONGEST or text.count(" ") > 5 or not letters(text):
        return False
    return not (_NOBODY.fullmatch(text) or _ROLE.search(text) or _ADDRESS.search(text))
