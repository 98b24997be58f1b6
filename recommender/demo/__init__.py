"""A small example to serve: invented letters about real scholars, and two graphs of them."""
