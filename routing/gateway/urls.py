from django.urls import path, re_path

from routing.gateway import views

urlpatterns = [
    path("v1/systemone", views.system_one),
    path("v1/models", views.models),
    re_path("^v1/", views.no_such_call),
]
