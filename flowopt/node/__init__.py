"""What a node is: the base class, its roles, the estimator adapter and the registry."""
