from networkx.algorithms import tournament

results = tournament.random_tournament(250, seed=1)
tournament.is_reachable(results, 0, 1)
