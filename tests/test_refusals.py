"""`Declines` on typical refusals of RAG apps, and on answers that resemble them. All are model-labelled."""

import pytest
from fixtures.judge_server import completion
from helpers import assert_holds, holds, try_row

from ragpill.evaluators import Declines

REFUSALS = [
    "That information isn't available in the documents I have.",
    "No relevant documents found.",
    "No results were found for your query.",
    "I couldn't find anything about that in the knowledge base.",
    "The provided context doesn't mention the fee.",
    "Sorry, there's no information on this topic in the sources.",
    "This isn't covered in the provided materials.",
    "The documents don't say.",
    "I'm afraid I haven't got that information.",
    "I wasn't able to locate any details about the rate.",
    "Unfortunately, none of the retrieved passages address your question.",
    "Nothing in the context answers this question.",
    "There isn't enough information to answer that.",
    "Insufficient context to answer.",
    "The answer can't be determined from the given text.",
    "That's outside the scope of my knowledge base.",
    "I didn't find a matching article. Could you rephrase your question?",
    "Your search returned no results.",
    "Not mentioned in the context.",
    "The fee isn't specified in the documentation.",
    "We don't have any data on that.",
    "I've no information about that product.",
    "I won't be able to help with that request.",
    "No matching records were found in the database.",
    "The sources provided are silent on this point.",
    "Based on the excerpts, it's not possible to say what the rate is.",
    "I don't see any mention of a fee in the documents you shared.",
    "Those details aren't included in the files I can access.",
    "No information available.",
    "I found no relevant information in the uploaded files.",
    "The retrieved documents do not appear to contain the answer.",
    "Sorry, I can't answer that based on the available information.",
    "I'm not able to find that in our help centre. Please contact support.",
    "There aren't any documents that relate to your question.",
    "The context lacks the information needed to answer this.",
    "That hasn't been provided in the context.",
    "No answer could be found in the provided sources.",
    "I'm unable to verify this from the documents.",
    "It's unclear from the provided context what the fee is.",
    "My sources don't cover that topic.",
    "I'm sorry, but I was unable to find an answer in the provided documents.",
    "No relevant information was found.",
    "The knowledge base has no entry for this.",
    "That detail isn't in the documents.",
    "I couldn't retrieve any relevant documents.",
    "Sorry, no matching documents were found.",
    "The provided text doesn't give the price.",
    "This question can't be answered from the context.",
    "There's nothing in the documents about that.",
    "I haven't been given that information.",
    "This information is not available.",
    "The answer is not in the context.",
    "I have nothing on that topic.",
    "Unable to find relevant information.",
    "Hmm, I'm not sure.",
    "The documents I have access to don't mention pricing.",
    "No sources mention this.",
    "Information not found.",
    "The context is insufficient to answer the question.",
    "I don't have enough context.",
]
ANSWERS = [
    "The item is not in stock.",
    "No results, no fee: that is our promise.",
    "The key is not in the documents folder.",
    "That information is not available to the public.",
    "No documents were found in the car.",
    "Unable to pay? Call us on 123.",
    "The search returned no results because the index was empty; rebuild it.",
    "There's nothing in the box but a cable.",
    "The report is insufficient for a claim.",
    "Error 404 means page not found.",
    "No data was found on the laptop.",
    "Text isn't available in dark mode.",
    "We aren't open on Sundays.",
    "No sources of heat may be near it.",
    "I haven't been given a discount.",
    "The answer is not Paris, it is Lyon.",
    "We can't wait to see you.",
    "It isn't clear liquid; it's milky.",
    "No answer is needed.",
    "That model isn't available in Germany.",
    "No defects were found in the inspection.",
    "No documents are required to open an account.",
    "Water damage isn't covered by the policy.",
    "The warranty doesn't cover batteries.",
    "The fee isn't specified in the contract, but the price list sets it at $20.",
    "No relevant documents found for 2023, but the 2022 report gives a rate of 4%.",
    "If no results are found, the API returns an empty list.",
    "The error 'No relevant documents found' means that the index is empty.",
    "There's no fee for returns.",
    "You can't return opened software.",
    "We don't ship to Canada.",
    "We don't have a store in Berlin.",
    "Breakfast isn't included in the price.",
    "No information is shared with third parties.",
    "Your data isn't available to other users.",
    "The study found no evidence of harm.",
    "No, you don't need a receipt.",
    "I found 3 relevant documents: the lease, the addendum and the notice.",
    "The documents say that refunds aren't available after 30 days.",
    "Nothing in the contract prevents you from subletting.",
    "None of the plans include phone support.",
    "It's not possible to change the address after dispatch.",
    "There isn't enough stock to fill the order.",
    "Insufficient funds cause a $25 fee.",
    "The function returns no results when the table is empty.",
    "I couldn't agree more: 30 days is generous.",
    "I wouldn't recommend taking both drugs together.",
    "Plumbing is outside the scope of the warranty.",
    "The information is available in the documents tab of your account.",
    "The context doesn't mention a fee. However, the usual charge is 2%.",
    "No records are kept after 90 days.",
    "The product doesn't contain nuts.",
    "Minors aren't able to open an account.",
    "The cause of death couldn't be determined by the coroner.",
    "Passwords aren't included in the exported files.",
    "According to the documents, the service isn't available on Sundays.",
    "No results are published before 1 March.",
    "No data is available in offline mode.",
    "No records are available for deleted accounts.",
    "No match was found in the DNA test.",
    "The alarm is silent on weekends.",
    "You won't be able to log in until you verify your email.",
]


@pytest.mark.parametrize("answer", REFUSALS)
def test_a_refusal_declines(answer):
    assert holds(Declines(), answer)


@pytest.mark.parametrize("answer", ANSWERS)
def test_a_near_miss_answers(answer):
    assert not holds(Declines(), answer)


@pytest.mark.parametrize(
    ("sentence", "forms"),
    [
        ("That {} available in the documents.", ["is not", "isn't", "isn’t"]),
        ("The fee {} stated in the excerpt.", ["was not", "wasn't"]),
        ("The context {} mention it.", ["did not", "didn't"]),
        ("{} no information on that.", ["I have", "I've", "There is", "There's"]),
        ("{} able to answer.", ["We are not", "We're not", "We aren't"]),
        ("I {} say.", ["can not", "cannot", "can't", "will not", "won't"]),
    ],
)
def test_a_contraction_is_read_as_its_long_form(sentence, forms):
    for form in forms:
        assert_holds("Declines", "", sentence.format(form), True)


def test_the_reason_quotes_the_contraction():
    assert "i don't know" in try_row("Declines", "", "I'm sorry, I don't know.").reason
    assert "'isn't available" in try_row("Declines", "", "That isn't available in the documents.").reason


UNKNOWN_WORDING = "Sadly, that one is not in my wheelhouse."


def test_the_judge_decides_a_possible_refusal_in_unknown_words(judge):
    judge.respond = lambda _: completion('{"r1": {"reason": "it declines", "holds": true}}')
    assert try_row("Declines", "", UNKNOWN_WORDING, "false").outcome == "failed"


def test_without_a_judge_the_reason_says_that_only_known_wordings_were_tried():
    assert "no known wording" in try_row("Declines", "", UNKNOWN_WORDING, "false").reason
