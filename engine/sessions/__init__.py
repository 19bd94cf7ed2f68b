"""Running graphs: sessions, variables, queues, and graphs from a GraphDef."""
