import subprocess
import sys


def test_coding_imports_no_pandas_and_leaves_lightgbm_whole_for_the_caller(demo_bundle):
    script = """if True:
        import sys
        from rrnorm_core import Normalizer
        normalizer = Normalizer.load(sys.argv[1])
        before = normalizer.normalize(["右膝肿痛伴多枚游离体形成"])
        assert any(result.method == "ranker" and result.term for result in before[0])
        assert not {"pandas", "lightgbm", "scipy.optimize"} & set(sys.modules)

        import lightgbm, pandas
        frame = pandas.DataFrame({"age": range(50)})
        model = lightgbm.train({"verbose": -1}, lightgbm.Dataset(frame, frame.age), 1)
        assert model.feature_name() == ["age"]
        assert normalizer.normalize(["右膝肿痛伴多枚游离体形成"]) == before
    """
    subprocess.run([sys.executable, "-c", script, demo_bundle], check=True, timeout=120)
