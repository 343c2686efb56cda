from django.urls import path

from audit import api

app_name = "audit"
urlpatterns = [
    path("api/v1/questions/<slug:slug>/status", api.StatusView.as_view()),
]
