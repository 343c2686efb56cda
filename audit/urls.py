from django.urls import path

from audit import api, views

app_name = "audit"
urlpatterns = [
    path("audit/", views.overview, name="overview"),
    # No slug starts with a dash.
    path("audit/-/log/", views.log, name="site_log"),
    path("audit/<slug:slug>/", views.question_summary, name="summary"),
    path("audit/<slug:slug>/trends/", views.trends, name="trends"),
    path("audit/<slug:slug>/groups/", views.groups, name="groups"),
    path("audit/<slug:slug>/groups/one/", views.group, name="group"),
    path("audit/<slug:slug>/confidence/", views.confidence, name="confidence"),
    path("audit/<slug:slug>/money/", views.money, name="money"),
    path("audit/<slug:slug>/log/", views.log, name="log"),
    path("audit/<slug:slug>/report/", views.report, name="report"),
    path("api/v1/questions/<slug:slug>/status", api.StatusView.as_view()),
]
