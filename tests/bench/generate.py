"""Write the benchmark's inputs, orders.csv and documents.jsonl, from a seed."""

import argparse
import os
from pathlib import Path

import duckdb

MACROS = """
SET TimeZone = 'UTC';
CREATE MACRO r(i, salt, n) AS (md5_number_lower(concat(i, '/', salt, '/{seed}')) % n)::BIGINT;
CREATE MACRO pick(i, salt, xs) AS xs[1 + r(i, salt, len(xs))];
"""

ORDERS = """
SELECT
  i AS id,
  r(i, 1, 200000)::INT AS customer_id,
  pick(i, 2, ['placed', 'paid', 'packed', 'shipped', 'returned']) AS status,
  pick(i, 3, ['SE', 'NO', 'DK', 'FI', 'DE', 'CN', 'US']) AS country,
  lpad(r(i, 4, 100000)::TEXT, 5, '0') AS postcode,
  'user' || r(i, 1, 200000) || '@example.com' AS email,
  CASE WHEN r(i, 5, 10) > 2 THEN
    pick(i, 6, ['Lämna vid dörren, ', 'Say "thanks": ', '请放门口 ', 'ref '])
      || md5(i::TEXT)[:8 + r(i, 7, 24)]
  END AS note,
  (1 + r(i, 8, 20))::INT AS quantity,
  (r(i, 9, 10000000)::DECIMAL(12, 0) * 0.01)::DECIMAL(12, 2) AS amount,
  (r(i, 10, 3000)::DECIMAL(5, 0) * 0.0001)::DECIMAL(5, 4) AS discount,
  r(i, 11, 10) = 0 AS gift,
  DATE '2024-01-01' + r(i, 12, 900)::INT AS ordered_on,
  TIMESTAMP '2024-01-01' + to_microseconds(r(i, 13, 70000000000000)) AS created_at,
  TIMESTAMPTZ '2026-06-01' + to_seconds(i) AS updated_at
"""

DOCUMENTS = """
SELECT
  i AS id,
  TIMESTAMP '2026-01-01' + to_seconds(i) AS placed_at,
  {'id': r(i, 1, 200000),
   'email': 'user' || r(i, 1, 200000) || '@example.com',
   'address': {'city': pick(i, 2, ['Växjö', 'Oslo', '上海', 'Turku']),
               'postcode': lpad(r(i, 4, 100000)::TEXT, 5, '0')}} AS customer,
  [{'sku': 'SKU-' || r(i * 8 + n, 5, 50000),
    'quantity': 1 + r(i * 8 + n, 6, 9),
    'price': (r(i * 8 + n, 7, 100000)::DECIMAL(10, 0) * 0.01)::DECIMAL(10, 2)}
   FOR n IN range(1 + r(i, 8, 6))] AS lines,
  [{'kind': pick(i + n, 9, ['card', 'invoice', 'swish']), 'reference': md5(concat(i, n))[:16]}
   FOR n IN range(r(i, 10, 3))] AS payments
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("rows", type=int, help="orders; there is a document for every eight")
    parser.add_argument("seed", type=int)
    args = parser.parse_args()

    os.chdir(args.folder)
    db = duckdb.connect()
    db.execute(MACROS.format(seed=args.seed))
    db.execute(f"COPY ({ORDERS} FROM range({args.rows}) t(i)) TO 'orders.csv' (FORMAT csv)")
    db.execute(
        f"COPY ({DOCUMENTS} FROM range({args.rows // 8}) t(i)) TO 'documents.jsonl' (FORMAT json)"
    )


if __name__ == "__main__":
    main()
