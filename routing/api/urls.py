from django.contrib.auth.decorators import login_not_required
from django.urls import path
from django.views.generic import TemplateView
from drf_spectacular.views import SpectacularAPIView

from routing.api import lists, views

urlpatterns = [
    path("questions", lists.QuestionListView.as_view()),
    path("questions/<slug:slug>", lists.QuestionView.as_view()),
    path("questions/<slug:slug>/cases", views.CasesView.as_view()),
    path("questions/<slug:slug>/mode", views.ModeView.as_view()),
    path("cases", lists.CaseListView.as_view()),
    path("cases/<uuid:id>", views.CaseView.as_view()),
    path("cases/<uuid:id>/outcome", views.OutcomeView.as_view()),
    path("schema", SpectacularAPIView.as_view(authentication_classes=[]), name="schema"),
    path(
        "docs",
        login_not_required(TemplateView.as_view(template_name="api/docs.html")),
        name="api-docs",
    ),
]
