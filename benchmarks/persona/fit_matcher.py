"""Fit the weights of modeling_tod/fact_matching.py to the dev questions, and score the weights that it has now.

python -m benchmarks.persona.fit_matcher
"""

from statistics import fmean

from sklearn.linear_model import LogisticRegression

from benchmarks.persona.facts import read_personas
from todkit.modeling_tod.fact_matching import DEFAULT_FACT_ENCODER, Evidence, fact_matcher


def main() -> None:
    matcher, turns = fact_matcher(DEFAULT_FACT_ENCODER), []
    for each in read_personas("dev"):
        persona = {"facts": each["facts"]}
        turns += [("covered", asked["q"], persona, each["facts"][asked["fact"]]) for asked in each["covered"]]
        turns += [(kind, turn, persona, None) for kind in ("uncovered", "small_talk") for turn in each[kind]]
    pairs = [
        (evidence, fact.text == answer)
        for kind, turn, persona, answer in turns
        if kind != "small_talk"
        for evidence, fact in matcher.candidates(turn, matcher.nearest(turn, persona)[1])
    ]
    fitted = LogisticRegression(C=30, solver="newton-cholesky").fit(*zip(*pairs, strict=True))
    print(Evidence(*fitted.coef_[0].round(2).tolist()), fitted.intercept_[0].round(2))
    for strict in (False, True):
        for kind in ("covered", "uncovered", "small_talk"):
            found = [(matcher.match(turn, own, strict), answer) for name, turn, own, answer in turns if name == kind]
            right = fmean((match.fact and match.fact.text) == answer for match, answer in found)
            declined = fmean(match.is_question and not match.fact for match, _ in found)
            print(f"strict={strict} {kind}: {right:.1%} get their fact or rightly none, {declined:.1%} are declined")


if __name__ == "__main__":
    main()
