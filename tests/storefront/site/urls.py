import time

from django.contrib.auth import get_user_model, login
from django.contrib.staticfiles.views import serve
from django.db import transaction
from django.http import HttpResponse
from django.template import Context, Template
from django.urls import path
from django.utils.deprecation import MiddlewareMixin
from django.views.decorators.csrf import csrf_exempt

from aigateway import AiRequest, tools
from aigateway.agent import ToolFinished
from aigateway.storefront import ChatView, Note, aevent_stream
from tests.shop.models import Product

POLICY = (
    "default-src 'none'; script-src 'nonce-abc'; style-src 'nonce-abc'; connect-src 'self'; "
    "require-trusted-types-for 'script'"
)
PAGE = """{% load aigateway %}<!doctype html><html lang="en"><title>Tea</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<style nonce="abc">body { font-family: system-ui, sans-serif; margin: 1rem }</style>
<main><h1>Leaf and Kettle</h1>
{% ai_chat "shop.assistant" nonce="abc" floating=floating %}</main>"""


@tools.declare_tool(audiences=["public"])
def shop_stock(tea: str):
    """Tells how many tins of a tea are left."""
    time.sleep(0.5 if tea == "slow" else 0)
    return {"tins": Product.objects.count()}


class Chat(ChatView):
    usage = "shop.assistant"
    instructions = "Be brief."
    greeting = "Hello! Ask me about our teas."
    tools = [shop_stock]
    handover_to = "help@shop.example"
    # Tests hold the provider back, and a busy machine must not make that a timeout.
    timeout = 120

    def get_sign_in_url(self):
        return "/sign-in/"

    def get_notes(self, event):
        if isinstance(event, ToolFinished) and event.call.arguments["tea"] != "slow":
            yield Note("Checked the stock", "/stock/")
            yield Note("Elsewhere", "javascript:alert(1)")


def home(request):
    page = Template(PAGE).render(Context({"floating": "floating" in request.GET}))
    return HttpResponse(page, headers={"Content-Security-Policy": POLICY})


@csrf_exempt
@transaction.non_atomic_requests
async def own(request):
    return await aevent_stream(request, AiRequest("shop.assistant", request.POST["message"]))


def sign_in(request):
    login(request, get_user_model().objects.get())
    return HttpResponse("Signed in.")


class Dawdling(MiddlewareMixin):
    """Keeps a response that asks for it, so that its visitor can leave before it starts."""

    def process_response(self, request, response):
        if "dawdle" in request.GET:
            time.sleep(0.5)
        return response


urlpatterns = [
    path("", home),
    path("chat/", Chat.as_view()),
    path("own/", own),
    path("sign-in/", sign_in),
    path("static/<path:path>", serve, {"insecure": True}),
]
