from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from routing.webhooks.delivering import deliver
from routing.webhooks.feed import publish_events
from routing.webhooks.models import Delivery, Endpoint
from tests.loopback import LoopbackServer, Response


class Receiver(LoopbackServer):
    """Verifies as a customer would. `reply(event)` may return a response that refuses one."""

    def __init__(self):
        super().__init__(self._respond)
        self.secret, self.events, self.reply = "whsec_AAAA", [], lambda event: None

    def _respond(self, request):
        try:
            event = Webhook(self.secret).verify(request.body, dict(request.headers))
        except WebhookVerificationError:
            return Response(status=401)
        if refusal := self.reply(event):
            return refusal
        self.events.append(event)
        return Response()


def send_due():
    publish_events()
    for endpoint in Endpoint.objects.all():
        deliver(endpoint_id=endpoint.pk)


def skip_waits():
    Endpoint.objects.update(next_round_at=timezone.now())
    Delivery.objects.filter(due_at__gt=timezone.now()).update(due_at=timezone.now())
