"""The stack on one machine: the real handlers on moto, wired from template.yaml."""
