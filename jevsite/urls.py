from django.urls import include, path

from jevsite.operations.views import MetricsView
from jevsite.pages import home

urlpatterns = [
    path("", home, name="home"),
    path("metrics", MetricsView.as_view()),
    path("accounts/", include("jevsite.accounts.urls")),
    path("", include("review.urls")),
    path("", include("audit.urls")),
    path("", include("routing.pages.urls")),
    path("", include("routing.gateway.urls")),
    path("", include("routing.webhooks.urls")),
    path("", include("routing.bulk.urls")),
    path("api/v1/", include("routing.api.urls")),
]

handler500 = "jevsite.operations.failures.server_error"
