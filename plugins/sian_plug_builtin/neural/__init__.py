"""The torch code behind the plugins that train nets."""
