"""Other people's tools and servers: endpoints, Inspect, and the exports."""
