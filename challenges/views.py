"""The pages of challenges. They only read: their forms submit to the REST API."""

from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.permissions import Action
from challenges import selectors
from challenges.api.serializers import CONVENTION_CHOICES
from challenges.models import Challenge
from challenges.services.leaderboard import build_leaderboard
from datasets.models import Dataset
from datasets.selectors import get_page_context
from linkage.io.options import SOLUTION_CHOICES
from linkage.results.metrics import select_metrics
from solutions.selectors import get_split_choices

SUBMISSIONS_PAGE_SIZE = 50
# The form offers the metrics at this cutoff. The API accepts any.
FORM_CUTOFF = 30


@require_safe
def list_challenges(request: HttpRequest) -> HttpResponse:
    """Render the challenges in which the user participates, and those of their workspaces."""
    context = {"challenges": selectors.get_visible_challenges(request.user)}
    return render(request, "challenges/challenge_list.html", context)


@require_safe
def list_dataset_challenges(request: HttpRequest, id: UUID) -> HttpResponse:
    """Render the challenges on the dataset `id`, and the form that creates one."""
    context = get_page_context(request.user, id, "challenges")
    context |= {
        "challenges": context["dataset"].challenges.all(),
        "may_manage": Dataset.objects.has_permission(request.user, Action.MANAGE, pk=id),
        "challenge": Challenge(),
        "splits": get_split_choices(context["dataset"]),
        "metrics": select_metrics(FORM_CUTOFF, auc=True).values(),
        "conventions": CONVENTION_CHOICES,
    }
    return render(request, "challenges/dataset_challenges.html", context)


@require_safe
def show_challenge(request: HttpRequest, id: UUID) -> HttpResponse:
    """Render the challenge `id` for an organizer or a participant."""
    challenge = selectors.get_visible_challenge(request.user, id)
    is_organizer = selectors.is_organizer(request.user, challenge)
    participant = None if is_organizer else selectors.find_participant(request.user, challenge)
    submissions = selectors.get_visible_submissions(request.user, challenge)
    page = Paginator(submissions, SUBMISSIONS_PAGE_SIZE).get_page(request.GET.get("page"))
    # Queried before the leaderboard, so that a job that ends in between still triggers a refresh.
    page_submissions = list(page)
    leaderboard = build_leaderboard(challenge)
    context = {
        "challenge": challenge,
        "is_organizer": is_organizer,
        "may_manage": Challenge.objects.has_permission(request.user, Action.MANAGE, pk=id),
        "participant": participant,
        "allowance": selectors.get_allowance(participant) if participant else None,
        "page": page,
        "submissions": page_submissions,
        "leaderboard": leaderboard,
        "entry_ids": {row.entry.pk for row in leaderboard.rows},
        "public_percent": round(100 * challenge.public_fraction),
        "solution_choices": SOLUTION_CHOICES,
        "participants": selectors.get_active_participants(challenge),
        "invitations": selectors.get_pending_invitations(challenge),
    }
    return render(request, "challenges/challenge_detail.html", context)
