"""Which of a Policy's outputs is its outcome."""

from decimal import Decimal

from rulec.scoring.steps.shares import share_name
from rulec.spec.steps import Policy, Tree
from rulec.spec.types import Kind


def has_classes(policy: Policy, name: str) -> bool:
    type = policy.variables[name].type
    is_class = type.is_label or type.kind is Kind.BOOLEAN or numbered_classes(policy, name)
    return not policy.step_of[name].is_list and bool(is_class)


def numbered_classes(policy: Policy, name: str) -> list[Decimal]:
    """Whole numbers are classes where a step such as `p_1` gives the share of one."""
    step = policy.step_of[name]
    if policy.variables[name].type.kind is not Kind.INTEGER or not isinstance(
        step.definition, Tree
    ):
        return []
    at = [each.name for each in step.variables].index(name)
    leaves = [node.leaf for node in step.definition.nodes if node.leaf]
    values = {leaf.values[at] for leaf in leaves} - {None}
    values |= {value for leaf in leaves if leaf.stats for value, _ in leaf.stats.counts}
    numbers = sorted(each for each in values if isinstance(each, Decimal))
    has_shares = any(share_name(each) in policy.step_of for each in numbers)
    return numbers if has_shares and len(numbers) == len(values) else []


def deciding_output(policy: Policy) -> str:
    """The last output that has classes; failing that, the last."""
    names = [each.name for each in policy.outputs]
    return ([name for name in names if has_classes(policy, name)] or names)[-1]
