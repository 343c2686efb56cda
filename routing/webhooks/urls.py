from django.urls import path

from routing.webhooks import api, views

app_name = "webhooks"
urlpatterns = [
    path("api/v1/events", api.EventsView.as_view()),
    path("integrations/webhooks/", views.index, name="index"),
    path("integrations/webhooks/<int:pk>/", views.detail, name="detail"),
    path("integrations/webhooks/<int:pk>/test/", views.test, name="test"),
    path("integrations/webhooks/<int:pk>/resend/", views.resend, name="resend"),
    path("integrations/webhooks/<int:pk>/resend/<int:delivery_id>/", views.resend, name="resend"),
    path("integrations/webhooks/<int:pk>/rotate/", views.rotate, name="rotate"),
    path("integrations/webhooks/<int:pk>/remove/", views.remove, name="remove"),
]
