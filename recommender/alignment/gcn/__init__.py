"""GCN-Align as Berrendorf et al. (2020) use it: the baseline aligner."""
