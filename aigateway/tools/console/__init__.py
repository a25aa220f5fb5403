"""The shop agent's own tools. Importing this declares them, and loads none of their libraries."""

from aigateway.tools.console.commands import RunManagementCommand
from aigateway.tools.console.files import GrepFiles, ReadFile
from aigateway.tools.console.shop import AskUser, GetShopInfo
from aigateway.tools.console.sql import DescribeTable, ExecuteSqlQuery
from aigateway.tools.registry import declare_tool

for tool in (
    AskUser,
    DescribeTable,
    ExecuteSqlQuery,
    GetShopInfo,
    GrepFiles,
    ReadFile,
    RunManagementCommand,
):
    declare_tool(tool)
