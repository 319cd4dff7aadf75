"""Times whole commands beside their peers. Run it with `make bench`; docs/performance.md gives the method."""
