from django.urls import path

from routing.keys import views

app_name = "keys"
urlpatterns = [
    path("integrations/", views.key_list, name="list"),
    path("integrations/keys/new/", views.new_key, name="new"),
    path("integrations/keys/<int:key_id>/", views.edit_key, name="edit"),
    path("integrations/keys/<int:key_id>/revoke/", views.revoke, name="revoke"),
]
