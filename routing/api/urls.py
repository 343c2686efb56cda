from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt
from django.views.generic import TemplateView
from drf_spectacular.views import SpectacularAPIView

from routing.api import lists, views
from routing.api.errors import error_body


@csrf_exempt
@login_not_required
def no_such_call(request: HttpRequest) -> JsonResponse:
    message = "There is no such call. Paths have no trailing slash, and case ids are UUIDs."
    return JsonResponse(error_body("not_found", message), status=404)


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
    re_path("", no_such_call),
]
