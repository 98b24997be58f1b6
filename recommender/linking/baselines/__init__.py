"""The matchers and rankers of Klie, Eckart de Castilho and Gurevych (ACL 2020)."""
