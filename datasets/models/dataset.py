"""Datasets, with their identities and splits."""

import secrets
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.db import models
from django.urls import reverse

from accounts.models import BaseModel, Workspace
from accounts.permissions import RestrictedQuerySet
from linkage import limits
from linkage.dataset import SIDES

KEYS_PER_SIDE = 2**32


def generate_dataset_number() -> int:
    """Return a random value for `Dataset.number` that no dataset uses."""
    while True:
        number = secrets.randbelow(2**30)
        if not Dataset.objects.filter(number=number).exists():
            return number


class Dataset(BaseModel):
    """A source network and a target network, with a ground truth of pairs between them."""

    class State(models.TextChoices):
        # Uploaded for a preview, and not yet confirmed.
        WAITING = "waiting"
        IMPORTING = "importing"
        READY = "ready"
        DELETING = "deleting"

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="datasets")
    name = models.CharField(max_length=200)
    state = models.CharField(max_length=10, choices=State, default=State.IMPORTING)
    # The high bits of its identities' primary keys.
    number = models.PositiveIntegerField(unique=True, editable=False)
    synthetic = models.BooleanField(default=False)
    # For each side: name, profile_urls, the populated profile columns, and summary statistics.
    networks = models.JSONField(default=dict)
    notes = models.JSONField(default=list)
    # The parse report (see linkage.io.report.serialize_report). An erasure removes its examples.
    report = models.JSONField(default=dict)
    truth_version = models.PositiveIntegerField(default=0)
    # Incremented by each erasure or added part, which also moves the files to a new prefix.
    revision = models.PositiveIntegerField(default=1)
    revision_folder = models.CharField(max_length=40, default="1")
    stored_bytes = models.BigIntegerField(default=0)

    objects = RestrictedQuerySet.as_manager()
    workspace_path = "workspace"

    class Meta:
        ordering = ["-created"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("dataset", args=[self.pk])

    @property
    def storage_prefix(self) -> str:
        """The prefix of all files of this dataset."""
        return f"datasets/{self.pk}"

    @property
    def all_revisions_prefix(self) -> str:
        """The parent of every revision's prefix."""
        return f"{self.storage_prefix}/revisions"

    @property
    def revision_prefix(self) -> str:
        """The prefix of the files of the current revision."""
        return f"{self.all_revisions_prefix}/{self.revision_folder}"

    @property
    def images_prefix(self) -> str:
        """The prefix of the images, which all revisions share."""
        return f"{self.storage_prefix}/pictures"

    @property
    def pending_upload_name(self) -> str:
        """The storage name of a previewed upload, until it is imported."""
        return f"{self.storage_prefix}/upload"

    def get_first_pk(self, side: str) -> int:
        """Return the primary key of the identity with key 0 on `side`."""
        return (2 * self.number + SIDES.index(side)) * KEYS_PER_SIDE

    def get_identities(self, side: str | None = None) -> RestrictedQuerySet[Identity]:
        """Return the identities on `side`, or on both sides, ordered by primary key."""
        first_pk = self.get_first_pk(side or "source")
        last_pk = self.get_first_pk(side or "target") + KEYS_PER_SIDE - 1
        return Identity.objects.filter(pk__range=(first_pk, last_pk)).order_by("pk")

    def get_identity(self, side: str, id: str) -> Identity:
        """Return the identity with `id` on `side`. Raises Identity.DoesNotExist."""
        return Identity.objects.get(dataset=self, side=side, id=id)

    def lock_row(self) -> Dataset:
        """Lock this dataset's row until the transaction ends, and return a fresh instance."""
        return Dataset.objects.select_for_update(no_key=True).exclude(state="deleting").get(pk=self.pk)


@lru_cache(maxsize=256)
def _get_attribute_names(dataset_id: UUID, side: str) -> tuple[str, ...]:
    """Return the attribute columns on `side`, which never change after the import."""
    networks = Dataset.objects.values_list("networks", flat=True).get(pk=dataset_id)
    return tuple(name for name, _ in networks[side]["attributes"])


class Identity(models.Model):
    """One account on one network of a dataset."""

    # Packs the dataset's number, the side and the key. A network is therefore one range of primary keys,
    # and the keys in the dataset's files map to rows without another index.
    serial = models.BigIntegerField(primary_key=True, editable=False)
    dataset = models.ForeignKey(Dataset, models.DO_NOTHING, related_name="+", db_index=False)
    side = models.CharField(max_length=6, choices=[(side, side) for side in SIDES])
    id = models.CharField(max_length=limits.NAME_CHARACTERS)
    username = models.TextField(db_default="")
    name = models.TextField(db_default="")
    bio = models.TextField(db_default="")
    location = models.TextField(db_default="")
    # The image's name in the uploaded files, and the digest under which it is stored.
    image = models.TextField(db_default="")
    picture = models.CharField(max_length=64, db_default="")
    # {"groups": [...], "attributes": {...}}, if the network has either.
    extra = models.JSONField(null=True)

    objects = RestrictedQuerySet.as_manager()
    workspace_path = "dataset__workspace"

    class Meta:
        verbose_name_plural = "identities"
        constraints = [models.UniqueConstraint(fields=["dataset", "side", "id"], name="one_identity_an_id")]

    def __str__(self) -> str:
        return f"{self.label} ({self.id})" if self.label != self.id else self.id

    @property
    def key(self) -> int:
        """The identity's position at import, by which the dataset's files refer to it."""
        return self.serial % KEYS_PER_SIDE

    @property
    def label(self) -> str:
        return self.username or self.name or self.id

    @property
    def groups(self) -> list[str]:
        return (self.extra or {}).get("groups") or []

    @property
    def attributes(self) -> dict[str, Any]:
        """The attributes that have a value, in the order of the imported columns."""
        attributes = (self.extra or {}).get("attributes") or {}
        # PostgreSQL does not preserve the order of keys.
        names = _get_attribute_names(self.dataset_id, self.side) if len(attributes) > 1 else attributes
        return {name: attributes[name] for name in names if attributes.get(name) is not None}

    @property
    def picture_url(self) -> str | None:
        return reverse("api:picture", args=[self.dataset_id, self.picture]) if self.picture else None


class Split(BaseModel):
    """A named division of pairs into training, validation and test pairs. The pairs are in a file."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="splits")
    name = models.CharField(max_length=255)
    training_pairs = models.PositiveIntegerField()
    # The training fraction, as requested or else rounded to two decimals. Runs with equal ones are averaged.
    share = models.FloatField(default=0)
    # Null if the split has no test list.
    listed_test_pairs = models.PositiveIntegerField(null=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["dataset", "name"], name="one_split_a_name")]

    def __str__(self) -> str:
        return self.name


class Tombstone(models.Model):
    """The keyed hash of an erased identity's id."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="tombstones")
    digest = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.digest


class IndexedRevision(models.Model):
    """The indexed revision of a dataset. The row outlives the dataset until its index is dropped."""

    dataset_id = models.UUIDField(primary_key=True)
    # 0 while the index is incomplete.
    revision = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return f"{self.dataset_id} at revision {self.revision}"
