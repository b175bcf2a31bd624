# The first Python that every pinned package has wheels for, with Lambda's own version preferred.
PYTHON ?= $(or $(shell for python in python3.13 python3.14 python3.12 python3.11 python3; do \
	$$python -c 'import pip, sys; assert (3, 11) <= sys.version_info < (3, 15)' 2>/dev/null && echo $$python && break; done), \
	$(error iPoS needs Python 3.11 to 3.14, with pip; install one, or set PYTHON to it))
