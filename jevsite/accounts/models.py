from typing import Any, ClassVar

from django.contrib.auth import models as auth
from django.db import models
from django.http import HttpRequest
from django.utils import timezone

from jevsite.accounts.roles import Role


class UserManager(auth.UserManager["User"]):
    def create_superuser(self, *args: Any, **fields: Any) -> "User":
        return super().create_superuser(*args, **{"role": Role.ADMIN, **fields})


class User(auth.AbstractUser):
    role = models.CharField(max_length=10, choices=Role, default=Role.REVIEWER)
    reset_sent_at = models.DateTimeField(null=True, blank=True, editable=False)

    objects: ClassVar[UserManager] = UserManager()

    class Meta:
        ordering = ["username"]


class SignedInRequest(HttpRequest):
    """For annotating views: the middleware lets no anonymous request reach them."""

    user: User


class ApiKey(models.Model):
    """A service's credential. The key itself is shown once and never stored."""

    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=12, help_text="The key's first characters.")
    questions = models.JSONField(default=list, help_text="Slugs it is limited to; empty for all.")
    is_admin = models.BooleanField(default=False)
    requests_per_minute = models.PositiveIntegerField(null=True, blank=True)
    refilled_at = models.DateTimeField(default=timezone.now, help_text="Its allowance, in full.")
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["name"], condition=models.Q(revoked_at=None), name="one_live_key_per_name"
            )
        ]

    def __str__(self) -> str:
        return f"key {self.name}"

    def may_use(self, slug: str) -> bool:
        return not self.questions or slug in self.questions


class SharedSecret(models.Model):
    """One row: the key that signs sessions on every host, where JEVSITE_SECRET_KEY is not set."""

    key = models.CharField(max_length=100)
