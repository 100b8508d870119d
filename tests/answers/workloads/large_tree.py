import networkx

networkx.full_rary_tree(2, 160000)
