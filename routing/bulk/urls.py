from django.urls import path

from routing.bulk import api, views
from routing.bulk.imports import cancel_import, start_import

app_name = "bulk"
urlpatterns = [
    path("api/v1/questions/<slug:slug>/batch", api.BatchView.as_view()),
    path("api/v1/questions/<slug:slug>/export", api.ExportView.as_view()),
    path("integrations/files/", views.index, name="index"),
    path("integrations/files/export/", views.export, name="export"),
    path("integrations/files/<int:pk>/", views.detail, name="detail"),
    path("integrations/files/<int:pk>/progress/", views.progress, name="progress"),
    path("integrations/files/<int:pk>/start/", views.act, {"service": start_import}, "start"),
    path("integrations/files/<int:pk>/cancel/", views.act, {"service": cancel_import}, "cancel"),
    path("integrations/files/<int:pk>/rejected/", views.rejections, name="rejections"),
]
