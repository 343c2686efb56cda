from django.urls import include, path

from routing.pages import costs, policies, questions, teachers

question = [
    path("", questions.show_question, name="question"),
    path("wording/", questions.edit_wording, name="question-wording"),
    path("mode/", questions.change_mode, name="question-mode"),
    path("costs/", costs.edit_costs, name="question-costs"),
    path("costs/what-if/", costs.preview_costs, name="question-what-if"),
    path("costs/export/", costs.export_costs, name="question-costs-export"),
    path("settings/", policies.edit_settings, name="question-settings"),
    path("versions/", policies.list_versions, name="question-versions"),
    path("versions/<int:version>/", policies.show_version, name="question-version"),
    path("students/", questions.list_students, name="question-students"),
    path("students/<int:version>/pin/", questions.pin, name="question-pin"),
    path("students/unpin/", questions.unpin, name="question-unpin"),
]

# No slug starts with "+".
urlpatterns = [
    path("questions/", questions.list_questions, name="questions"),
    path("questions/+new/", questions.add_question, name="question-new"),
    path("questions/<slug:slug>/", include(question)),
    path("teachers/", teachers.list_teachers, name="teachers"),
    path("teachers/+new/", teachers.edit_teacher, name="teacher-new"),
    path("teachers/<slug:slug>/", teachers.edit_teacher, name="teacher"),
    path("teachers/<slug:slug>/test/", teachers.probe_teacher, name="teacher-test"),
]
