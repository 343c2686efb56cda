from django import template

from routing.pages.forecasts import amount, share

register = template.Library()
register.filter(share)
register.filter(amount)
