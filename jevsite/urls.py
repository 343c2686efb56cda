from django.urls import include, path, re_path

from jevsite.operations.views import MetricsView
from jevsite.pages import home
from routing.api.errors import no_such_call

urlpatterns = [
    # Patterns are tried in order, so the calls that bring cases come first.
    path("", include("routing.gateway.urls")),
    path("api/v1/", include("routing.api.urls")),
    path("", home, name="home"),
    path("metrics", MetricsView.as_view()),
    path("accounts/", include("jevsite.accounts.urls")),
    path("", include("review.urls")),
    path("", include("audit.urls")),
    path("", include("routing.pages.urls")),
    path("", include("routing.keys.urls")),
    path("", include("routing.webhooks.urls")),
    path("", include("routing.bulk.urls")),
    re_path("^api/v1/", no_such_call),
]

handler500 = "jevsite.operations.failures.server_error"
