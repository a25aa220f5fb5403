"""The API's view of the settings that concern the whole shop, such as its monthly cap."""

from rest_framework import serializers

from aigateway.api.bodies import RequestBody
from aigateway.api.editing import Editable, SettingSerializer
from aigateway.api.fields import Amount
from aigateway.models import AiShopSetting
from aigateway.services import writer
from aigateway.services.writer import shop


class ShopSettingsSerializer(SettingSerializer):
    readers = shop.READERS

    exchange_rates = serializers.DictField(
        child=Amount(), help_text="What one unit of each other currency is worth in `currency`."
    )
    alert_emails = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = AiShopSetting
        fields = tuple(shop.READERS)

    def write(self, row: AiShopSetting, fields: RequestBody) -> AiShopSetting:
        return writer.save_shop_settings(**fields)


class ShopSettingsView(Editable):
    """The switches, the monthly cap, the budgets' currency and who is sent alerts."""

    model = AiShopSetting
    serializer_class = ShopSettingsSerializer

    def current(self) -> AiShopSetting:
        return AiShopSetting.load()
