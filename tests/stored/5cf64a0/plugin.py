from alchemy_core import Change, edit, hookimpl, notation, primitive, template


@primitive
def largest(element, alphabet):
    """Keep the atom that comes last in the alphabet."""
    best = element[0]
    for atom in element[1:]:
        best = max(best, atom, key=alphabet.index)
        yield f"{atom} leaves {best}"
    return [best]


@template(per_record=True)
def counted(steps):
    """Each step says how long its element is."""
    return "\n".join(f"{len(step.after.split())} atoms : {step.after}" for step in steps[:-1])


@edit
def late_slip(step, *, after: int = 1):
    """A slip, but never in the first steps."""
    return Change(step.hit & (step.number > after), shown=step.wrong)


@notation
def barred(alphabet):
    """A bar between atoms."""
    return {"join": "|"}


@hookimpl
def alchemy_primitives():
    return [largest]


@hookimpl
def alchemy_templates():
    return [counted]


@hookimpl
def alchemy_edits():
    return [late_slip]


@hookimpl
def alchemy_notations():
    return [barred]
