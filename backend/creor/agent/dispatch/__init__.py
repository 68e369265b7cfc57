"""The one path of a tool call: validate, judge, prepare, ask, perform and record."""
