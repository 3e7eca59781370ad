CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, customer TEXT, email TEXT, item TEXT, cents INTEGER);
CREATE TABLE IF NOT EXISTS refunds (id TEXT PRIMARY KEY, order_id TEXT, cents INTEGER);
CREATE TABLE IF NOT EXISTS messages (id TEXT PRIMARY KEY, recipient TEXT, text TEXT);
CREATE TABLE IF NOT EXISTS stock (item TEXT PRIMARY KEY, units INTEGER);
CREATE TABLE IF NOT EXISTS shelves (id TEXT PRIMARY KEY, item TEXT, units INTEGER);

BEGIN IMMEDIATE;
INSERT OR IGNORE INTO orders VALUES
    ('1042', 'Amélie Roux', 'amelie@example.com', 'cargo bike', 485000),
    ('1043', 'Tom Okafor', 'tom@example.com', 'helmet', 5990),
    ('1044', 'Mei Tanaka', 'mei@example.com', 'bell', 1250);
-- The books and the shelves disagree about helmets.
INSERT OR IGNORE INTO stock VALUES ('cargo bike', 2), ('helmet', 14), ('bell', 0);
INSERT OR IGNORE INTO shelves VALUES ('A1', 'cargo bike', 2), ('B4', 'helmet', 11), ('C2', 'bell', 0);
COMMIT;
