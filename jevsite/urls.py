from django.contrib.auth import views as auth
from django.urls import include, path

from jevsite.pages import home

urlpatterns = [
    path("", home, name="home"),
    path("accounts/login/", auth.LoginView.as_view(), name="login"),
    path("accounts/logout/", auth.LogoutView.as_view(), name="logout"),
    path("accounts/password/", auth.PasswordChangeView.as_view(), name="password_change"),
    path(
        "accounts/password/done/",
        auth.PasswordChangeDoneView.as_view(),
        name="password_change_done",
    ),
    path("", include("review.urls")),
    path("", include("audit.urls")),
    path("", include("routing.pages.urls")),
    path("", include("routing.gateway.urls")),
    path("", include("routing.webhooks.urls")),
    path("", include("routing.bulk.urls")),
    path("api/v1/", include("routing.api.urls")),
]
