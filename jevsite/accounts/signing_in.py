"""Lockout and password reset, around django-axes and Django's own views."""

from datetime import timedelta
from ipaddress import ip_address
from typing import Any

from axes.utils import reset
from django.conf import settings
from django.contrib.auth import forms, views
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from jevsite.accounts.models import User
from jevsite.db import writing

RESET_MAIL_EVERY = timedelta(minutes=5)


def client_address(request: HttpRequest) -> str | None:
    """Return the address that the outermost of our proxies saw.

    Each proxy appends to X-Forwarded-For. Whatever stands further left is the client's own word.
    """
    peer = request.META.get("REMOTE_ADDR")
    hops = [*request.META.get("HTTP_X_FORWARDED_FOR", "").split(","), peer or ""]
    try:
        return str(ip_address(hops[-1 - settings.PROXIES].strip().partition("%")[0]))
    except (IndexError, ValueError):
        return peer


class ResetForm(forms.PasswordResetForm):
    def get_users(self, email: str) -> list[Any]:
        """Leave out anyone who was sent a link just now, so that no stranger floods an inbox."""
        now = timezone.now()
        rested = User.objects.filter(
            Q(reset_sent_at=None) | Q(reset_sent_at__lt=now - RESET_MAIL_EVERY)
        )
        with writing():
            people = list(super().get_users(email))
            return [each for each in people if rested.filter(pk=each.pk).update(reset_sent_at=now)]


class ResetView(views.PasswordResetView):
    form_class = ResetForm
    subject_template_name = "registration/password_reset_subject.txt"
    email_template_name = "registration/password_reset_email.txt"

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if not settings.SENDS_MAIL:
            return render(request, "registration/password_reset_by_admin.html")
        # The link never comes from the Host header, which the requester chooses.
        self.extra_email_context = {"site_url": settings.SITE_URL}
        return super().dispatch(request, *args, **kwargs)


class NewPasswordView(views.PasswordResetConfirmView):
    def form_valid(self, form: Any) -> HttpResponse:
        reset(username=form.user.get_username())
        return super().form_valid(form)
