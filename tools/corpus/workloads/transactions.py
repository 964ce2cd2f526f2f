"""Usage: transactions.py JOB. Prints short SQL statements, each of which is parsed and planned."""

import random
import sys

TABLES = """\
create temp table acc(id int primary key, b int, bal numeric, note text);
create temp table br(id int primary key, name varchar(30), bal bigint);
create temp table hist(id serial, a int, b int, d int, t timestamp, j jsonb);
create index on hist(a);
insert into br select i, 'branch ' || i, 0 from generate_series(1, 50) i;
insert into acc select i, i % 50 + 1, i * 1.5, md5(i::text) from generate_series(1, 2000) i;
create index on acc(b);
analyze acc;
analyze br;"""
TRANSFER = """\
begin;
update acc set bal = bal + {d} where id = {a};
select bal, note from acc where id = {a};
update br set bal = bal + {d} where id = {b};
insert into hist(a, b, d, t, j) \
values({a}, {b}, {d}, timestamp '2020-01-01' + interval '{a} s', '{{"k": {d}}}');
"""
QUERIES = [
    "select br.name, sum(acc.bal), count(*) from acc join br on acc.b = br.id"
    " where acc.id between {a} and {a} + 5 group by 1 order by 2 desc;",
    "select a, d, j->>'k' from hist where a = {a} order by t desc limit 3;",
    "select upper(note), case when bal > {d} then 'x' else 'y' end from acc"
    " where id in ({a}, {b}) and note like '%a%';",
    "delete from hist where a = {b} returning d;",
    "with x as (select * from acc where id = {a}) select x.id, (select name from br where id = x.b)"
    " from x where exists(select 1 from hist where a = x.id);",
]
BANK = [f"{TRANSFER}{query}\ncommit;" for query in QUERIES]
WINDOWS = (
    "select id, rank() over w, avg(bal) over w from acc where b = {b} window w as (order by id);"
)
SEARCH = "select count(*) from acc where b = {b} and (note ~ '[a-c]{b}' or note::tsvector @@ 'x');"
# Each job has a seed, a number of rounds, and the statements to choose from.
JOBS = {
    "train": (1, 12000, BANK),
    "trial": (2, 2000, BANK),
    "windows": (3, 1500, [WINDOWS]),
    "search": (4, 1500, [SEARCH]),
}

seed, rounds, statements = JOBS[sys.argv[1]]
dice = random.Random(seed)
print(TABLES)
for _ in range(rounds):
    values = {"a": dice.randint(1, 2000), "b": dice.randint(1, 50), "d": dice.randint(-500, 500)}
    print(dice.choice(statements).format(**values))
