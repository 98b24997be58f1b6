"""The rankers and features of Klie, Eckart de Castilho and Gurevych (ACL 2020)."""
