from django.urls import path

from aigateway.storefront import ChatView
from tests.urls import urlpatterns as usual

urlpatterns = [*usual, path("chat/", ChatView.as_view(usage="upgrade.chat"))]
