"""Which of a Policy's outputs is its outcome."""

from rulec.spec.steps import Policy
from rulec.spec.types import Kind


def has_classes(policy: Policy, name: str) -> bool:
    type = policy.variables[name].type
    return not policy.step_of[name].is_list and (type.is_label or type.kind is Kind.BOOLEAN)


def deciding_output(policy: Policy) -> str:
    """The last output that is a label or a truth; failing that, the last."""
    names = [each.name for each in policy.outputs]
    return ([name for name in names if has_classes(policy, name)] or names)[-1]
