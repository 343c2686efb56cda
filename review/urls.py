from django.urls import path

from review.views import cases, history, people, recalls, workbench

app_name = "review"
urlpatterns = [
    path("review/", workbench.home, name="home"),
    path("review/<slug:slug>/", workbench.workbench, name="workbench"),
    path("review/<slug:slug>/disputes/", workbench.disputes, name="disputes"),
    path("review/<slug:slug>/skipped/", workbench.restore, name="restore"),
    path("review/<slug:slug>/history/", history.history, name="history"),
    path("review/<slug:slug>/<uuid:pk>/verdict/", workbench.verdict, name="verdict"),
    path("review/<slug:slug>/<uuid:pk>/skip/", workbench.skip, name="skip"),
    path("review/<slug:slug>/<uuid:pk>/undo/", workbench.undo, name="undo"),
    path("review/<slug:slug>/<uuid:pk>/renew/", workbench.renew, name="renew"),
    path("review/<slug:slug>/<uuid:pk>/similar/", workbench.similar, name="similar"),
    path("review/<slug:slug>/<uuid:pk>/amend/", history.amend, name="amend"),
    path("cases/", cases.case_list, name="cases"),
    path("cases/<uuid:pk>/", cases.case_page, name="case"),
    path("cases/quality/", cases.quality, name="quality"),
    path("cases/recalls/", recalls.recall_list, name="recalls"),
    path("cases/recalls/<int:pk>/", recalls.recall_page, name="recall"),
    path("people/", people.person_list, name="people"),
    path("people/new/", people.new_person, name="new_person"),
    path("people/<int:pk>/", people.person_page, name="person"),
    path("people/<int:pk>/password/", people.new_password, name="new_password"),
]
