from django.apps import AppConfig


class ReviewConfig(AppConfig):
    name = "review"

    def ready(self) -> None:
        from review.erasing import erase_reviews
        from routing.erasure.signals import text_erased

        text_erased.connect(erase_reviews)
