"""A template filter that labels the actions of the audit log."""

from django import template

register = template.Library()

# The actions whose own words do not say what happened.
_ACTION_LABELS = {"member.changed": "Role changed", "dataset.extended": "Data added to a dataset"}


@register.filter
def get_action_label(action: str) -> str:
    """Return the label of `action`, such as "Dataset deleted" for "dataset.deleted"."""
    return _ACTION_LABELS.get(action, action.replace(".", " ").replace("_", " ").capitalize())
