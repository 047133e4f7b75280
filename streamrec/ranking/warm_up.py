"""`python -m streamrec.ranking.warm_up` compiles the loops ahead of time."""

if __name__ == "__main__":
    from streamrec.pipeline.warm_up import warm_up

    warm_up()
