"""The functions behind `pg.image`, `pg.contrib.image` and `pg.addons.image`, made of ops."""
