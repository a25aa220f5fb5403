from django.apps import apps
from django.contrib import admin
from django.urls import include, path

from aigateway.contrib.oscar.chat import ShopChat

chat = ShopChat.as_view(usage="shop.assistant")
urlpatterns = [
    path("admin/", admin.site.urls),
    path("ai/", include("aigateway.urls")),
    path("chat/", chat),
    path("", include(apps.get_app_config("oscar").urls[0])),
]
